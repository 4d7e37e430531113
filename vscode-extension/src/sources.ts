// The documents that proflens annotates, and jumps into them.
import { languages, Range, type TextDocument, Uri, window } from 'vscode';
import type { Place } from './protocol';

export const SOURCES = ['c', 'cpp', 'rust'].map((language) => ({ scheme: 'file', language }));

export function isSource(document: TextDocument): boolean {
  return languages.match(SOURCES, document) > 0;
}

export async function reveal({ path, line }: Place, preserveFocus = false): Promise<void> {
  await window.showTextDocument(Uri.file(path), { selection: new Range(line - 1, 0, line - 1, 0), preserveFocus });
}
