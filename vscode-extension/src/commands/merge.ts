// Merge Profiles asks for inputs, then a format and weights, then an output. Merge All Runs does not ask.
import { CancellationError, QuickPickItemKind, ThemeIcon, type Uri, window } from 'vscode';
import { notify } from '../notify';
import type { Merge, MergePlan } from '../protocol';
import type { Server } from '../server/server';
import { inert } from '../text';
import { answered, askOutput, confirmOutput, itemOf, shortPath, withProgress } from './ask';

const TITLE = 'Merge Profiles';
type Input = Merge['inputs'][number];
type Format = MergePlan['formats'][number];

/** `selected` comes from the Explorer's menu. */
export async function mergeProfiles(server: Server, selected?: Uri[]): Promise<void> {
  let paths = selected?.map((uri) => uri.fsPath) ?? (await askInputs(await server.request('mergePlan', {})));
  let plan = await server.request('mergePlan', { inputs: paths });
  if (plan.kinds) {
    const { choice } = await answered(window.showQuickPick(plan.kinds.map(itemOf), { title: TITLE, placeHolder: plan.message }));
    paths = choice.inputs;
    plan = await server.request('mergePlan', { inputs: paths });
  }
  const { formats } = plan;
  if (formats.length === 0) {
    notify('warning', 'There are no profiles to merge there.');
    return;
  }
  const inputs = paths.map((path) => ({ path, weight: 1 }));
  const { format, output } = await askFormatAndWeights(formats, inputs);
  await merge(server, { inputs, format, output: await askOutput(TITLE, output) });
}

export async function mergeAllRuns(server: Server): Promise<void> {
  const { allRuns, output, leftOut } = await server.request('mergePlan', {});
  if (allRuns.length === 0 || !output) {
    notify('info', `There are no raw runs of the current build to merge. ${leftOut ?? ''}`, 'Copy Build Flags');
    return;
  }
  await merge(server, { inputs: allRuns.map((path) => ({ path, weight: 1 })), output: await confirmOutput(output) }, leftOut);
}

async function merge(server: Server, job: Merge, leftOut?: string): Promise<void> {
  const { message, problems = [] } = await withProgress(`Merging into ${shortPath(job.output)}`, (token, onProgress) =>
    server.execute('merge', job, token, onProgress),
  );
  for (const problem of problems) {
    server.log.warn([problem.path, problem.message, problem.remedy].filter(Boolean).join(' · '));
  }
  if (problems.length > 0 || leftOut) {
    notify('warning', [message, leftOut].filter(Boolean).join(' '), 'Show Log');
  } else {
    notify('info', message);
  }
}

async function askInputs({ profiles }: MergePlan): Promise<string[]> {
  if (profiles.length === 0) {
    return browse();
  }
  const items = profiles.map(itemOf);
  const picker = Object.assign(window.createQuickPick<(typeof items)[number]>(), {
    title: TITLE,
    placeholder: 'Tick the profiles to merge',
    canSelectMany: true,
    matchOnDescription: true,
    ignoreFocusOut: true,
    buttons: [{ iconPath: new ThemeIcon('folder-opened'), tooltip: 'Add Other Files…' }],
    items,
  });
  const ticked = () => picker.selectedItems.map(({ choice }) => choice.path);
  try {
    return await new Promise((resolve, reject) => {
      picker.onDidAccept(() => ticked().length > 0 && resolve(ticked()));
      picker.onDidTriggerButton(() => resolve(browse(ticked())));
      picker.onDidHide(() => reject(new CancellationError()));
      picker.show();
    });
  } finally {
    picker.dispose();
  }
}

async function browse(others: string[] = []): Promise<string[]> {
  const uris = await answered(window.showOpenDialog({ title: TITLE, openLabel: 'Merge', canSelectMany: true }));
  return [...new Set([...others, ...uris.map((uri) => uri.fsPath)])];
}

/** One list serves both: choosing an input changes its weight, and choosing a format goes on. */
async function askFormatAndWeights(formats: Format[], inputs: Input[]): Promise<Format> {
  const heading = (label: string) => ({ label, kind: QuickPickItemKind.Separator, choice: undefined });
  for (;;) {
    const weights = inputs.map((input) => itemOf({ label: shortPath(input.path), description: `weight ${input.weight}`, input }));
    const { choice } = await answered(
      window.showQuickPick([heading('format'), ...formats.map(itemOf), heading('weights'), ...weights], {
        title: TITLE,
        placeHolder: 'Choose the format to write, or an input to change its weight',
        ignoreFocusOut: true,
      }),
    );
    if (choice && 'format' in choice) {
      return choice;
    } else if (choice) {
      choice.input.weight = await askWeight(choice.input);
    }
  }
}

async function askWeight({ path, weight }: Input): Promise<number> {
  const answer = await window.showInputBox({
    title: TITLE,
    prompt: inert(`How many times ${shortPath(path)} counts`),
    value: String(weight),
    ignoreFocusOut: true,
    validateInput: (text) => (/^[1-9]\d{0,14}$/.test(text.trim()) ? undefined : 'A weight is a whole number, 1 or more.'),
  });
  return answer === undefined ? weight : Number(answer);
}
