// The messages of docs/protocol.md. Lines start at 1, and all text is plain.

export interface Place {
  path: string;
  line: number;
}

export interface Problem {
  message: string;
  path?: string;
  remedy?: string;
}

export interface Status {
  state: 'loading' | 'ready';
  profiles?: { events?: unknown[] }[];
  sets?: { kind: string; active: boolean }[];
}

export interface Decoration {
  line: number;
  heat?: number;
  neverRan?: boolean;
  cold?: boolean;
  label?: string;
  change?: 'gain' | 'loss' | 'noise' | 'neutral';
}

export interface Row extends Partial<Place> {
  label: string;
  figure?: string;
  description?: string;
  tooltip?: string;
  icon?: string;
  children?: Row[];
  expanded?: boolean;
  setId?: string;
  active?: boolean;
  profile?: string;
}

export interface Frame extends Partial<Place> {
  name: string;
  label: string;
  value: number;
  detail: string;
  cold?: number;
  change?: number;
  partial?: boolean;
  children?: Frame[];
}

export interface FlameGraph {
  kinds: string[];
  kind?: string;
  title?: string;
  root?: Frame;
  message?: string;
}

export interface Choice {
  label: string;
  description?: string;
}

export interface Choices {
  sets: (Choice & { id: string; kind: string; active: boolean; noneOfKind: string })[];
  events: (Choice & { name: string; active: boolean })[];
  baselines: (Choice & { baseline: string })[];
  buildFlags: { label: string; flags: string }[];
  exports: (Choice & { format: string; kind?: string; output: string })[];
}

export interface MergePlan {
  profiles: (Choice & { path: string })[];
  allRuns: string[];
  formats: (Choice & { format: string; output: string })[];
  output?: string;
  leftOut?: string;
  message?: string;
  kinds?: (Choice & { inputs: string[] })[];
}

export interface Merge {
  inputs: { path: string; weight: number }[];
  output: string;
  format?: string;
}

export type Destination = 'hottestLine' | 'nextHotLine' | 'nextColdAllocation' | 'nextUncoveredLine';

export interface Tally {
  covered: number;
  total: number;
}

export interface FileCoverage {
  lines: { line: number; count: number; branches: number[] }[];
  functions: { name: string; line: number; calls: number }[];
}

interface InDocument {
  textDocument: { uri: string };
}

/** `proflens/NAME`: its parameters and its result. */
export interface Requests {
  statusBar: [object, { state: Status['state']; text: string; tooltip: string; problems: number; comparing?: boolean }];
  decorations: [InDocument, { version?: number; lines: Decoration[]; comparing?: boolean }];
  view: [{ view: string }, { rows: Row[]; heading?: string; message?: string }];
  locate: [{ what: Destination; line?: number } & Partial<InDocument>, Place | { message: string }];
  flameGraph: [{ kind?: string; zoom?: string[] }, FlameGraph];
  flameSearch: [{ kind: string; text: string }, { message: string }];
  coverage: [object, { files: { path: string; lines: Tally; branches: Tally; functions: Tally }[]; message?: string }];
  fileCoverage: [{ path: string }, FileCoverage];
  summary: [object, { markdown: string }];
  choices: [object, Choices];
  mergePlan: [{ inputs?: string[] }, MergePlan];
}

/** `proflens.server.NAME`: its argument and its result. */
export interface Commands {
  merge: [Merge, { message: string; problems?: Problem[] }];
  export: [{ format: string; kind?: string; output: string }, { message: string }];
  saveBaseline: [{ output: string }, { message: string }];
  compare: [{ baseline: string }, Status];
  stopComparing: [object, Status];
  chooseSets: [{ ids?: string[] }, Status];
  showSet: [{ id: string }, Status];
  chooseEvent: [{ name?: string }, Status];
  rescan: [object, Status];
}
