// The documents that proflens annotates, and jumps into them.
import { languages, Range, type TextDocument, Uri, window } from 'vscode';
import type { Place } from './protocol';

const LANGUAGES = ['c', 'cpp', 'cuda-cpp', 'objective-c', 'objective-cpp', 'rust'];
export const SOURCES = LANGUAGES.map((language) => ({ scheme: 'file', language }));

export function isSource(document: TextDocument): boolean {
  return languages.match(SOURCES, document) > 0;
}

export async function reveal({ path, line }: Place, preserveFocus = false): Promise<void> {
  await window.showTextDocument(Uri.file(path), { selection: new Range(line - 1, 0, line - 1, 0), preserveFocus });
}
