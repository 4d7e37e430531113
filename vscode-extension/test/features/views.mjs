// The views and the status bar.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { it } from 'node:test';
import { eventually } from '../support/wait.mjs';

export function views(session) {
  async function jumps(pane, row, file, line) {
    await session.window.row(pane, row).click();
    await session.window.isAt(file, line);
  }

  it('opens Profiles from the status bar, with each set and its binary', async () => {
    const { window } = session;
    await window.status.getByText('counts · heap · samples').click();
    const pane = window.pane('Profiles');
    await window.expand(pane, '2 runs of profiled/search-counts');
    await window.row(pane, 'profiled/long.profraw').waitFor();
    await window.row(pane, /production\.afdo.*on profiled\/search/).waitFor();
  });

  it('names a damaged profile, and keeps showing the others', async () => {
    const { window, inside } = session;
    fs.writeFileSync(inside('cut.profraw'), fs.readFileSync(inside('profiled/long.profraw')).subarray(0, 200));
    await window.row(await window.view('Profiles'), /cut\.profraw.*truncated-file/).waitFor();
    await window.status.locator('.codicon-warning').waitFor();
    await window.shows(37, 'count', /2\.1M×/);
    fs.rmSync(inside('cut.profraw'));
    await window.status.locator('.codicon-warning').waitFor({ state: 'detached' });
  });

  it('jumps from Hot Functions', async () => {
    const pane = await session.window.view('Hot Functions');
    await eventually(async () => assert.match((await session.window.rows(pane))[0], /^\d+% · search/));
    await jumps(pane, '% · search', 'search.cpp', 34);
  });

  it('jumps from Hot Lines', async () => {
    await jumps(await session.window.view('Hot Lines'), 'Entry &at(', 'table.h', 13);
  });

  it('jumps from Hot Loops', async () => {
    await jumps(await session.window.view('Hot Loops'), 'probe < 16', 'search.cpp', 36);
  });

  it('says on top of a list what it shows, and what is withheld', async () => {
    await session.window.pane('Hot Loops').getByText(/samples: profiled\/production\.afdo.*\d+% withheld/).waitFor();
  });

  it('lists branches, indirect calls and allocations', async () => {
    const { window } = session;
    const branches = await window.view('Branches and Indirect Calls');
    await jumps(branches, '96% false', 'table.h', 26);
    await window.expand(branches, 'Hottest indirect calls');
    await jumps(branches, '75% to fuzzy', 'search.cpp', 39);
    const allocations = await window.view('Allocations');
    await window.expand(allocations, 'never touched');
    await jumps(allocations, /^8 MiB untouched · build/, 'search.cpp', 13);
  });

  it('opens Cold Allocations into callers', async () => {
    const { window } = session;
    const pane = await window.view('Cold Allocations');
    await eventually(async () => assert.match((await window.rows(pane))[0], /^8 MiB cold · build/));
    await window.expand(pane, 'make_table');
    await jumps(pane, '2 MiB cold · load_synonyms', 'search.cpp', 45);
  });

  it('lists the lines that are hot but untested', async () => {
    const pane = await session.window.view('Hot but Untested');
    await jumps(pane, '__builtin_popcount', 'search.cpp', 28);
    assert.equal((await session.window.rows(pane)).length, 2);
  });

  it('says how to make a profile when a view is empty', async () => {
    const { editor, window } = session;
    editor.configure({ 'proflens.exclude': ['slow', '*.afdo'] });
    await window.pane('Hot but Untested').getByText('-fdebug-info-for-profiling').waitFor();
    editor.configure({ 'proflens.exclude': ['slow'] });
    await window.status.getByText('samples').waitFor();
  });
}
