// Feeds VS Code's Test Coverage view, which also puts percentages in the Explorer.
import {
  BranchCoverage,
  type CancellationToken,
  commands,
  DeclarationCoverage,
  type Disposable,
  FileCoverage,
  type FileCoverageDetail,
  Position,
  StatementCoverage,
  type TestController,
  TestCoverageCount,
  TestRunProfileKind,
  TestRunRequest,
  tests,
  Uri,
} from 'vscode';
import { withProgress } from './commands/ask';
import { notify } from './notify';
import type { Tally } from './protocol';
import type { Server } from './server/server';

const count = ({ covered, total }: Tally) => new TestCoverageCount(covered, total);

export class CoverageView implements Disposable {
  private controller?: TestController;

  constructor(private readonly server: Server) {}

  /** Coverage belongs to a test run, so we report a run with no tests. Nothing is executed. */
  async show(): Promise<void> {
    const { files, message } = await withProgress('Counting coverage', (token) => this.server.request('coverage', {}, token));
    if (message) {
      notify(files.length > 0 ? 'warning' : 'info', message);
    }
    if (files.length === 0) {
      return;
    }
    // A controller brings up the Testing view, so there is none until it is wanted.
    this.controller?.dispose();
    this.controller = tests.createTestController('proflens', 'Proflens');
    const profile = this.controller.createRunProfile('Show Coverage', TestRunProfileKind.Coverage, () => this.show());
    profile.loadDetailedCoverage = (_, file, token) => this.details(file.uri, token);
    const run = this.controller.createTestRun(new TestRunRequest([], undefined, profile), 'Proflens', false);
    for (const { path, lines, branches, functions } of files) {
      run.addCoverage(new FileCoverage(Uri.file(path), count(lines), branches.total > 0 ? count(branches) : undefined, count(functions)));
    }
    run.end();
    await commands.executeCommand('workbench.view.testCoverage.focus');
  }

  dispose(): void {
    this.controller?.dispose();
  }

  private async details(uri: Uri, token: CancellationToken): Promise<FileCoverageDetail[]> {
    const { lines, functions } = await this.server.request('fileCoverage', { path: uri.fsPath }, token);
    const start = (line: number) => new Position(line - 1, 0);
    return [
      ...lines.map(({ line, count, branches }) => new StatementCoverage(count, start(line), branches.map((taken) => new BranchCoverage(taken)))),
      ...functions.map(({ name, line, calls }) => new DeclarationCoverage(name, calls, start(line))),
    ];
  }
}
