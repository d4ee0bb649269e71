declare module 'claude-code' {
  interface PluginState {
    vitals: { state: string };
  }
}
