// It has an editor of its own, since code-server reads http.proxy only as it starts.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { it } from 'node:test';
import { Editor } from './support/editor.mjs';
import { eventually } from './support/wait.mjs';

it("gives pip the editor's proxy", async (test) => {
  const editor = new Editor();
  const proxy = http.createServer((_request, response) => response.writeHead(403).end());
  test.after(() => editor.stop());
  test.after(() => proxy.close());
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const address = `http://127.0.0.1:${proxy.address().port}`;

  // A Python that records what it is given, and goes no further.
  const record = path.join(editor.folder, 'proxy');
  const script = `#!/bin/sh\ncase "$*" in *"-m venv"*) printf %s "$PIP_PROXY" > "${record}"; exec sleep 600;; esac\n`;
  fs.writeFileSync(path.join(editor.folder, 'python3'), script, { mode: 0o755 });

  editor.configure({ 'http.proxy': address });
  await editor.start({ env: { PATH: editor.folder + path.delimiter + process.env.PATH } });
  await editor.open(editor.copyExample('my search'), 'src/search.cpp');
  await eventually(() => assert.equal(fs.readFileSync(record, 'utf8'), address));
});
