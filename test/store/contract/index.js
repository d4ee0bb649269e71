import { describe } from 'node:test';
import { openTestStore } from '../steps.js';
import { capsContract } from './caps.js';
import { damageContract } from './damage.js';
import { historyContract } from './history.js';
import { outboxContract } from './outbox.js';
import { readingContract } from './reading.js';
import { sweepsContract } from './sweeps.js';
import { updatesContract } from './updates.js';

/** What every store promises. `newLocation` resolves to an empty database, and `edit` runs SQL on one. */
export function storeContract(newLocation, edit) {
  const open = async (t, options) => openTestStore(t, await newLocation(), options);
  describe('updates', () => updatesContract(open));
  describe('fair caps', () => capsContract(open));
  describe('damaged rows', () => damageContract(open, edit));
  describe('timers and sweeps', () => sweepsContract(open));
  describe('the outbox', () => outboxContract(open));
  describe('lists and gauges', () => readingContract(open));
  describe('the history and workloads', () => historyContract(open));
}
