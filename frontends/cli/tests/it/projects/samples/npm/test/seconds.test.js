import { expect, test } from 'vitest';
import { seconds } from '../src/time.js';

test('a_minute_has_sixty_seconds', () => expect(seconds('1m')).toBe(60));
