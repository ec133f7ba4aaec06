import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { findProgram } from '../../scripts/setup.mjs';
import { testEnvironment } from '../support/environment';

describe('the set-up scripts', () => {
  it('find a program past entries of PATH that cannot be entered', () => {
    const folder = testEnvironment({ files: { 'bin/tool': '', file: '' } }).roots[0].path;
    fs.symlinkSync('loop', path.join(folder, 'loop'));
    const { PATH } = process.env;
    process.env.PATH = ['loop', 'file', 'bin'].map((name) => path.join(folder, name)).join(path.delimiter);
    try {
      assert.equal(findProgram('tool'), path.join(folder, 'bin', 'tool'));
    } finally {
      process.env.PATH = PATH;
    }
  });
});
