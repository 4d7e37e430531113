// Notifications. They all pass through here, because they may quote names from profiles.
import { commands, window } from 'vscode';
import { inert } from './text';

const ACTIONS = {
  'Show Log': 'proflens.showLog',
  'Try Again': 'proflens.restartServer',
  'Copy Build Flags': 'proflens.copyBuildFlags',
};
const SHOW = {
  info: window.showInformationMessage,
  warning: window.showWarningMessage,
  error: window.showErrorMessage,
};

export function notify(severity: keyof typeof SHOW, message: string, ...actions: (keyof typeof ACTIONS)[]): void {
  void SHOW[severity](inert(message), ...actions).then((action) => action && commands.executeCommand(ACTIONS[action]));
}
