// Heat bars and inline counts. Bars are borders, since a gutter icon blocks setting a breakpoint.
import {
  type DecorationOptions,
  DecorationRangeBehavior,
  type DecorationRenderOptions,
  Disposable,
  OverviewRulerLane,
  Range,
  type TabGroup,
  TabInputTextDiff,
  type TextEditor,
  ThemeColor,
  window,
  workspace,
} from 'vscode';
import { debounced } from './latest';
import type { Decoration } from './protocol';
import { inDocument, type Server } from './server/server';
import { isOn, wrapsLines } from './settings';
import { isSource } from './sources';

// Heat 1 to 8. Bars widen as they redden, so that they read without colour too.
const LEVELS = [
  { width: 2, dark: '#857a4a', light: '#d6c27a' },
  { width: 2, dark: '#a08c45', light: '#dbb954' },
  { width: 2, dark: '#c0a03c', light: '#e0ac30' },
  { width: 3, dark: '#dca433', light: '#e59a1c' },
  { width: 3, dark: '#ef962e', light: '#e8821a' },
  { width: 3, dark: '#fa8030', light: '#e6671a' },
  { width: 4, dark: '#ff6638', light: '#dc451c' },
  { width: 4, dark: '#ff4545', light: '#c4161f' },
];
const FIRST_HOT_LEVEL = 7;
const EDIT_PAUSE_MS = 100;

const QUIET = new ThemeColor('proflens.countForeground');
const HOT = new ThemeColor('proflens.hotCountForeground');
const CHANGES = {
  gain: new ThemeColor('proflens.gainForeground'),
  loss: new ThemeColor('proflens.lossForeground'),
  noise: QUIET,
  neutral: QUIET,
};

function lineStyle(options: DecorationRenderOptions) {
  return window.createTextEditorDecorationType({
    isWholeLine: true,
    rangeBehavior: DecorationRangeBehavior.ClosedClosed,
    ...options,
  });
}

function heatStyle({ width, dark, light }: (typeof LEVELS)[number], heat: number, hasBar: boolean) {
  const opacity = Math.round((255 * heat) / LEVELS.length).toString(16);
  const colours = (colour: string) => ({ borderColor: colour, overviewRulerColor: colour + opacity });
  return lineStyle({
    ...(hasBar && { borderStyle: 'solid', borderWidth: `0 0 0 ${width}px` }),
    backgroundColor: heat >= FIRST_HOT_LEVEL ? new ThemeColor('proflens.hotLineBackground') : undefined,
    overviewRulerLane: OverviewRulerLane.Left,
    dark: colours(dark),
    light: colours(light),
  });
}

function isInDiff({ viewColumn, document }: TextEditor): boolean {
  const shows = ({ activeTab, viewColumn: column }: TabGroup) =>
    activeTab?.input instanceof TabInputTextDiff &&
    (viewColumn ?? column) === column &&
    [activeTab.input.original, activeTab.input.modified].some((uri) => uri.toString() === document.uri.toString());
  return window.tabGroups.all.some(shows);
}

const rangeOf = ({ line }: Decoration) => new Range(line - 1, 0, line - 1, 0);

/** While comparing, only changes have a colour, so that a hot line is not taken for a loss. */
function inlineCount(decoration: Decoration, comparing: boolean): DecorationOptions {
  const isHot = (decoration.heat ?? 0) >= FIRST_HOT_LEVEL;
  const color = comparing ? CHANGES[decoration.change ?? 'neutral'] : isHot ? HOT : QUIET;
  return { range: rangeOf(decoration), renderOptions: { after: { contentText: decoration.label, color } } };
}

export function showDecorations(server: Server): Disposable {
  const heats = LEVELS.map((level, index) => ({ bar: heatStyle(level, index + 1, true), tint: heatStyle(level, index + 1, false) }));
  const neverRan = lineStyle({ borderStyle: 'dotted', borderWidth: '0 0 0 2px', borderColor: QUIET });
  const cold = lineStyle({
    backgroundColor: new ThemeColor('proflens.coldLineBackground'),
    overviewRulerColor: new ThemeColor('charts.blue'),
    overviewRulerLane: OverviewRulerLane.Center,
  });
  const counts = lineStyle({ after: { margin: '0 0 0 2ch' } });

  function draw(editor: TextEditor, lines: Decoration[], comparing: boolean): void {
    const tinted = isInDiff(editor) ? [] : lines; // A diff has colours of its own.
    const heated = isOn('heat-bars') ? tinted : [];
    // A bar is drawn over the first column, so it needs an indented line.
    const hasRoom = ({ line }: Decoration) => line <= editor.document.lineCount && !/^\S/.test(editor.document.lineAt(line - 1).text);
    heats.forEach(({ bar, tint }, index) => {
      const ofLevel = heated.filter(({ heat }) => heat === index + 1);
      editor.setDecorations(bar, ofLevel.filter(hasRoom).map(rangeOf));
      editor.setDecorations(tint, ofLevel.filter((line) => !hasRoom(line)).map(rangeOf));
    });
    editor.setDecorations(neverRan, heated.filter((line) => line.neverRan && hasRoom(line)).map(rangeOf));
    editor.setDecorations(cold, tinted.filter((line) => line.cold).map(rangeOf));
    const labelled = wrapsLines() ? [] : lines.filter(({ label, change }) => label && (change || isOn('inline-counts')));
    editor.setDecorations(counts, labelled.map((line) => inlineCount(line, comparing)));
  }

  const newest = new WeakMap<TextEditor, unknown>();
  async function update(editor: TextEditor): Promise<void> {
    const { document } = editor;
    const { version } = document;
    const request = isSource(document) ? server.peek('decorations', inDocument(document)) : undefined;
    newest.set(editor, request);
    const result = await request;
    if (newest.get(editor) === request && document.version === version) {
      draw(editor, result?.lines ?? [], result?.comparing === true);
    }
  }

  const updateAll = () => window.visibleTextEditors.forEach((editor) => void update(editor));
  const updateSoon = debounced(EDIT_PAUSE_MS, updateAll);
  return Disposable.from(
    ...heats.flatMap(({ bar, tint }) => [bar, tint]),
    neverRan,
    cold,
    counts,
    server.onDidChange(updateAll),
    window.onDidChangeVisibleTextEditors(updateAll),
    window.tabGroups.onDidChangeTabs(updateSoon),
    workspace.onDidOpenTextDocument(updateSoon), // Also how a change of language shows.
    workspace.onDidChangeTextDocument(({ document }) => isSource(document) && updateSoon()),
    workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('proflens') && updateAll()),
  );
}
