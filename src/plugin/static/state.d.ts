declare module 'claude-code' {
  interface PluginState {
    'claude-vitals': { state: string };
  }
}
