import { ConfigurationTarget, workspace } from 'vscode';
import { SOURCES } from './sources';

// The server reports any other key as a mistake.
const SERVER_KEYS = [
  'profiles',
  'binaries',
  'exclude',
  'path-map',
  'event',
  'remap',
  'profile-revision',
  'cold-lifetime',
  'cold-density',
  'hot-density',
  'baseline',
  'annotations',
  'lenses',
  'allocation-hints',
];

const section = () => workspace.getConfiguration('proflens');

export function serverSettings(): object {
  const settings = Object.fromEntries(SERVER_KEYS.map((key) => [key, section().get(key)]));
  // We draw counts and changes ourselves, in colour, unless lines wrap.
  const hints = { 'count-hints': wrapsLines() && isOn('inline-counts'), 'change-hints': wrapsLines() };
  return { proflens: { ...settings, ...hints } };
}

/** VS Code wraps an inlay hint with its line, but cuts off the text of a decoration. */
export function wrapsLines(): boolean {
  const wraps = ({ language }: (typeof SOURCES)[number]) => workspace.getConfiguration('editor', { languageId: language }).get('wordWrap') !== 'off';
  return section().get('count-hints') === true || SOURCES.some(wraps);
}

/** Empty unless the user has a server of their own. A string names the `proflens` program. */
export function serverCommand(): string[] {
  const command = section().get<string[] | string | null>('serverCommand') ?? [];
  return typeof command === 'string' ? (command ? [command, 'serve'] : []) : command;
}

/** The editor's own proxy, or else empty. */
export function httpProxy(): string {
  return workspace.getConfiguration('http').get('proxy', '');
}

export function isOn(key: 'annotations' | 'heat-bars' | 'inline-counts'): boolean {
  return section().get(key, true);
}

export async function toggleAnnotations(): Promise<void> {
  const inWorkspace = section().inspect('annotations')?.workspaceValue !== undefined;
  const target = inWorkspace ? ConfigurationTarget.Workspace : ConfigurationTarget.Global;
  await section().update('annotations', !isOn('annotations'), target);
}
