import request from 'supertest';
import { test } from 'vitest';
import { app } from '../src/app.js';

test('it is up', () => request(app).get('/health').expect(200, { up: true }));
