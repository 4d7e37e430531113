// The language server's life, and typed requests to it.
import { randomUUID } from 'node:crypto';
import {
  CancellationError,
  type CancellationToken,
  commands,
  EventEmitter,
  type ExtensionContext,
  type LogOutputChannel,
  type TextDocument,
} from 'vscode';
import {
  CloseAction,
  DidChangeConfigurationNotification,
  ErrorAction,
  type Executable,
  LanguageClient,
  LSPErrorCodes,
  MessageType,
  ResponseError,
  RevealOutputChannelOn,
  ShowMessageNotification,
  WorkDoneProgress,
  type WorkDoneProgressReport,
} from 'vscode-languageclient/node';
import { notify } from '../notify';
import type { Commands, Requests, Status } from '../protocol';
import { serverSettings } from '../settings';
import { SOURCES } from '../sources';
import { messageOf } from '../text';
import { serverExecutable } from './launch';

type State = 'idle' | 'starting' | 'running' | 'failed';
export type Report = Pick<WorkDoneProgressReport, 'message' | 'percentage'>;

/** The stock client shows up to four notifications for one failed start. We show our own. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

export class Server {
  private readonly changed = new EventEmitter<void>();
  /** The state, the numbers or the settings have changed: draw again. */
  readonly onDidChange = this.changed.event;
  state: State = 'idle';
  private client?: Promise<LanguageClient | undefined>;

  constructor(
    private readonly context: ExtensionContext,
    readonly log: LogOutputChannel,
  ) {}

  /** Starts at most once. Gives undefined after a failure, of which the user has been told. */
  start(): Promise<LanguageClient | undefined> {
    return (this.client ??= this.launch());
  }

  async restart(): Promise<void> {
    await (this.client = this.stop().then(() => this.launch()));
  }

  async stop(): Promise<void> {
    const client = await this.client;
    this.enter('idle');
    await client?.dispose().catch((error: unknown) => this.log.warn(messageOf(error)));
  }

  async sendSettings(): Promise<void> {
    const client = await this.client;
    if (client?.isRunning()) {
      await client.sendNotification(DidChangeConfigurationNotification.type, { settings: serverSettings() });
    }
  }

  async request<Name extends keyof Requests>(
    name: Name,
    parameters: Requests[Name][0],
    token?: CancellationToken,
  ): Promise<Requests[Name][1]> {
    return this.send(`proflens/${name}`, parameters, token);
  }

  /** For what is drawn unasked: never starts the server, and a failure only goes to the log. */
  async peek<Name extends keyof Requests>(
    name: Name,
    parameters: Requests[Name][0],
    token?: CancellationToken,
  ): Promise<Requests[Name][1] | undefined> {
    try {
      return this.state === 'running' ? await this.request(name, parameters, token) : undefined;
    } catch (error) {
      if (!(error instanceof CancellationError)) {
        this.log.error(`proflens/${name}: ${messageOf(error)}`);
      }
      return undefined;
    }
  }

  async execute<Name extends keyof Commands>(
    name: Name,
    argument: Commands[Name][0],
    token?: CancellationToken,
    onProgress?: (report: Report) => void,
  ): Promise<Commands[Name][1]> {
    const workDoneToken = randomUUID();
    const progress = (await this.start())?.onProgress(WorkDoneProgress.type, workDoneToken, (report) => onProgress?.(report));
    try {
      const parameters = { command: `proflens.server.${name}`, arguments: [argument], workDoneToken };
      return await this.send('workspace/executeCommand', parameters, token);
    } finally {
      progress?.dispose();
    }
  }

  private async send<Result>(method: string, parameters: object, token?: CancellationToken): Promise<Result> {
    const client = await (this.state === 'failed' ? this.restart().then(() => this.client) : this.start());
    if (!client) {
      throw new CancellationError();
    }
    try {
      return await (token ? client.sendRequest(method, parameters, token) : client.sendRequest(method, parameters));
    } catch (error) {
      const cancelled = error instanceof ResponseError && error.code === LSPErrorCodes.RequestCancelled;
      throw cancelled ? new CancellationError() : error;
    }
  }

  private async launch(): Promise<LanguageClient | undefined> {
    this.enter('starting');
    try {
      const executable = await serverExecutable(this.context, this.log);
      const client = this.connect(executable);
      await client.start().catch(() => {
        throw new Error(`Proflens could not start its server with ${executable.command}.`);
      });
      this.enter('running');
      return client;
    } catch (error) {
      this.fail(error instanceof CancellationError ? undefined : messageOf(error));
      return undefined;
    }
  }

  private connect(executable: Executable): LanguageClient {
    const client = new QuietClient('proflens', 'Proflens', executable, {
      documentSelector: SOURCES,
      outputChannel: this.log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      initializationOptions: serverSettings,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        closed: () => {
          if (this.state === 'running') {
            this.fail('The Proflens server has stopped.');
          }
          return { action: CloseAction.DoNotRestart, handled: true };
        },
      },
      // The server's code action stands in for the palette in editors that have none.
      middleware: { provideCodeActions: () => [] },
    });
    client.onNotification('proflens/didChangeStatus', (status: Status) => {
      void commands.executeCommand('setContext', 'proflens.hasProfiles', Boolean(status.profiles?.length));
      void commands.executeCommand('setContext', 'proflens.hasEvents', Boolean(status.profiles?.some(({ events }) => events)));
      if (status.state === 'ready') {
        const kinds = status.sets?.filter(({ active }) => active).map(({ kind }) => kind) ?? [];
        for (const kind of ['instr', 'heap', 'sample']) {
          void commands.executeCommand('setContext', `proflens.shows.${kind}`, kinds.includes(kind));
        }
      }
      this.changed.fire();
    });
    client.onNotification(ShowMessageNotification.type, ({ type, message }) => {
      notify(type === MessageType.Error ? 'error' : type === MessageType.Warning ? 'warning' : 'info', message);
    });
    return client;
  }

  private fail(message: string | undefined): void {
    this.enter('failed');
    if (message) {
      this.log.error(message);
      notify('error', message, 'Try Again', 'Show Log');
    }
  }

  private enter(state: State): void {
    this.state = state;
    void commands.executeCommand('setContext', 'proflens.state', state);
    this.changed.fire();
  }
}

export function inDocument(document: TextDocument): { textDocument: { uri: string } } {
  return { textDocument: { uri: document.uri.toString() } };
}
