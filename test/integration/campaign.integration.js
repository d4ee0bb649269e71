import { testSlice } from '../campaign/slice.js';

testSlice({ interactive: true, count: 2 });
