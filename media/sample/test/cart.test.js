import assert from 'node:assert/strict';
import { test } from 'node:test';
import { subtotal, total } from '../src/cart.js';

const items = [
  { price: 1500, quantity: 2 },
  { price: 2000, quantity: 1 },
];

test('adds up the items', () => {
  assert.equal(subtotal(items), 5000);
});

test('takes a percentage off', () => {
  assert.equal(total(items, 10), 4500);
});
