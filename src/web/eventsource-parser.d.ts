// A browser cannot import a package by name, so server/page.ts serves this one at this path.
export * from 'eventsource-parser';
