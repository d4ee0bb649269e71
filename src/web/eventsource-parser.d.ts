// A browser cannot import a package by name, so page.ts serves this one at this path.
export * from 'eventsource-parser';
