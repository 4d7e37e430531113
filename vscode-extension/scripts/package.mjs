// Write ../dist/proflens.vsix, from a folder that holds exactly what it ships.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { createVSIX } from '@vscode/vsce';
import { build } from 'esbuild';

const EXTENSION = path.dirname(import.meta.dirname);
const REPOSITORY = path.dirname(EXTENSION);
const STAGE = path.join(REPOSITORY, 'build', 'vsix');
const VSIX = path.join(REPOSITORY, 'dist', 'proflens.vsix');

const readJson = (...parts) => JSON.parse(fs.readFileSync(path.join(...parts), 'utf8'));

function writeManifest() {
  const manifest = readJson(EXTENSION, 'package.json');
  const [, version] = fs.readFileSync(path.join(REPOSITORY, 'profcore', 'version.py'), 'utf8').match(/__version__ = "(.+)"/);
  if (manifest.version !== version) {
    throw new Error(`profcore is ${version}, the extension ${manifest.version}. Run: npm version ${version}`);
  }
  for (const key of ['scripts', 'dependencies', 'devDependencies']) delete manifest[key];
  fs.writeFileSync(path.join(STAGE, 'package.json'), JSON.stringify(manifest, null, 2));
  fs.writeFileSync(path.join(STAGE, '.vscodeignore'), '');
}

/** Returns the folders of the npm packages that went in. */
async function bundle(entry, output, options) {
  const { metafile } = await build({
    absWorkingDir: EXTENSION,
    entryPoints: [entry],
    outfile: path.join(STAGE, 'dist', output),
    bundle: true,
    minify: true,
    metafile: true,
    ...options,
  });
  return Object.keys(metafile.inputs).flatMap((file) => file.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
}

function notice(folder) {
  const { name, version } = readJson(EXTENSION, folder, 'package.json');
  const files = fs.readdirSync(path.join(EXTENSION, folder)).filter((file) => /^(licen[cs]e|notice|thirdparty)/i.test(file));
  if (files.length === 0) throw new Error(`${name} carries no licence`);
  const texts = files.map((file) => fs.readFileSync(path.join(EXTENSION, folder, file), 'utf8'));
  return [`===== ${name} ${version} =====`, ...texts].join('\n\n');
}

fs.rmSync(STAGE, { recursive: true, force: true });
for (const folder of [STAGE, path.dirname(VSIX)]) fs.mkdirSync(folder, { recursive: true });
writeManifest();
for (const name of ['README.md', 'media', '../LICENSE']) {
  fs.cpSync(path.join(EXTENSION, name), path.join(STAGE, path.basename(name)), { recursive: true });
}
const packages = new Set([
  ...(await bundle('src/extension.ts', 'extension.js', { platform: 'node', target: 'node20', external: ['vscode'] })),
  ...(await bundle('src/flame/page/main.ts', 'flame.js', { platform: 'browser', target: 'es2022' })),
]);
const wheelNotices = execFileSync(
  process.env.PYTHON ?? 'python3',
  [path.join(import.meta.dirname, 'wheels.py'), path.join(STAGE, 'wheels')],
  { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] },
);
fs.writeFileSync(
  path.join(STAGE, 'ThirdPartyNotices.txt'),
  ['Proflens bundles the software below, each under its own licence.', ...[...packages].sort().map(notice), wheelNotices].join('\n\n'),
);
await createVSIX({ cwd: STAGE, packagePath: VSIX, dependencies: false, allowMissingRepository: true });
