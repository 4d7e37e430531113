// The tree views. The server words their rows.
import { isDeepStrictEqual } from 'node:util';
import {
  Disposable,
  EventEmitter,
  ThemeColor,
  ThemeIcon,
  type TreeDataProvider,
  TreeItem,
  TreeItemCollapsibleState,
  type TreeView,
  window,
  workspace,
} from 'vscode';
import { debounced, Latest } from './latest';
import type { Row } from './protocol';
import type { Server } from './server/server';
import { isSource } from './sources';
import { inert } from './text';

const VIEWS = [
  ...['profiles', 'changes', 'hotFunctions', 'totalFunctions', 'hotLines', 'hotCalls', 'hotLoops', 'branches'],
  ...['allocations', 'coldAllocations', 'hotUntested'],
];
const WORKING = 'Ranking the program…';
const EDIT_PAUSE_MS = 750;

const ICONS: Record<string, ThemeIcon> = {
  activeSet: new ThemeIcon('pass-filled', new ThemeColor('charts.green')),
  set: new ThemeIcon('circle-large-outline'),
  profile: new ThemeIcon('graph'),
  binary: new ThemeIcon('file-binary'),
  problem: new ThemeIcon('warning', new ThemeColor('problemsWarningIcon.foreground')),
  mapping: new ThemeIcon('arrow-swap'),
  function: new ThemeIcon('symbol-function'),
  line: new ThemeIcon('flame', new ThemeColor('proflens.hotCountForeground')),
  loop: new ThemeIcon('sync', new ThemeColor('proflens.hotCountForeground')),
  branch: new ThemeIcon('git-branch', new ThemeColor('proflens.hotCountForeground')),
  allocation: new ThemeIcon('database', new ThemeColor('charts.blue')),
  caller: new ThemeIcon('call-incoming'),
  code: new ThemeIcon('code'),
  gain: new ThemeIcon('arrow-down', new ThemeColor('proflens.gainForeground')),
  loss: new ThemeIcon('arrow-up', new ThemeColor('proflens.lossForeground')),
  noise: new ThemeIcon('pulse'),
  neutral: new ThemeIcon('dash'),
};

class View implements TreeDataProvider<Row> {
  private readonly changed = new EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly tree: TreeView<Row>;
  private readonly latest = new Latest();
  private rows: Row[] = [];
  private isStale = true;

  constructor(
    private readonly server: Server,
    private readonly name: string,
  ) {
    this.tree = window.createTreeView(`proflens.${name}`, { treeDataProvider: this });
    this.tree.onDidChangeVisibility(() => this.isStale && this.refresh());
  }

  /** A hidden view costs nothing until it is shown. */
  refresh(): void {
    this.isStale = !this.tree.visible;
    if (this.tree.visible) {
      window.withProgress({ location: { viewId: `proflens.${this.name}` } }, () => this.load());
    }
  }

  getChildren(parent?: Row): Row[] {
    return parent ? (parent.children ?? []) : this.rows;
  }

  /** Rows ignore clicks from the moment that VS Code hears of a change, so it hears only once the new ones are here. */
  private async load(): Promise<void> {
    const token = this.latest.token();
    if (this.rows.length === 0 && this.server.state === 'running' && this.name !== 'profiles') {
      this.tree.message = WORKING; // An empty view would otherwise advise making a profile.
    }
    const result = await this.server.peek('view', { view: this.name }, token);
    if (token.isCancellationRequested) {
      return;
    }
    this.tree.message = inert([result?.heading, result?.message].filter(Boolean).join('. ')) || undefined;
    if (!isDeepStrictEqual(this.rows, result?.rows ?? [])) {
      this.rows = result?.rows ?? [];
      this.changed.fire(undefined);
    }
  }

  getTreeItem(row: Row): TreeItem {
    const { figure, label, description, tooltip, path, line } = row;
    const folding = row.expanded ? TreeItemCollapsibleState.Expanded : TreeItemCollapsibleState.Collapsed;
    const state = row.children?.length ? folding : TreeItemCollapsibleState.None;
    return Object.assign(new TreeItem(figure ? `${figure} · ${label}` : label, state), {
      description,
      tooltip,
      iconPath: row.icon ? ICONS[row.icon] : undefined,
      contextValue: row.setId && !row.active ? 'unusedSet' : undefined,
      command: path ? { title: 'Go to Line', command: 'proflens.reveal', arguments: [{ path, line }] } : undefined,
    });
  }

  dispose(): void {
    this.tree.dispose();
    this.changed.dispose();
  }
}

export function showViews(server: Server): Disposable {
  const views = VIEWS.map((name) => new View(server, name));
  const refresh = () => views.forEach((view) => view.refresh());
  refresh();
  const refreshSoon = debounced(EDIT_PAUSE_MS, refresh);
  return Disposable.from(
    ...views,
    server.onDidChange(refresh),
    workspace.onDidChangeTextDocument(({ document }) => isSource(document) && refreshSoon()),
  );
}
