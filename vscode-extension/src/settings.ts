import { ConfigurationTarget, workspace } from 'vscode';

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
  return { proflens: { ...settings, 'change-hints': false } }; // We draw changes ourselves, in colour.
}

/** Empty unless the user has a server of their own. A string names the `proflens` program. */
export function serverCommand(): string[] {
  const command = section().get<string[] | string | null>('serverCommand') ?? [];
  return typeof command === 'string' ? (command ? [command, 'serve'] : []) : command;
}

export function isOn(key: 'annotations' | 'heat-bars' | 'inline-counts'): boolean {
  return section().get(key, true);
}

export async function toggleAnnotations(): Promise<void> {
  const inWorkspace = section().inspect('annotations')?.workspaceValue !== undefined;
  const target = inWorkspace ? ConfigurationTarget.Workspace : ConfigurationTarget.Global;
  await section().update('annotations', !isOn('annotations'), target);
}
