import assert from 'node:assert';
import { test } from 'node:test';
import { seconds } from '../src/time.js';

test('a_minute_has_sixty_seconds', () => assert.equal(seconds('1m'), 60));
