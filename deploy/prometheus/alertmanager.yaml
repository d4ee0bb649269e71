# Routing for alerts.yaml. Replace the three URLs, or the webhooks with receivers of any other kind.
route:
  receiver: team
  group_by: [alertname]
  group_wait: 30s
  repeat_interval: 12h
  routes:
    - receiver: pager
      matchers: ['notify="pager"']
      group_by: [alertname, workload]
      repeat_interval: 4h

    # A notification never mixes owners, so the receiver can address it by `groupLabels.owner`.
    # An alert with no owner goes to the team.
    - receiver: owner
      matchers: ['notify="owner"', 'owner!=""']
      group_by: [alertname, owner]

receivers:
  - name: pager
    webhook_configs: [{ url: "https://hooks.example.com/pager" }]
  - name: owner
    webhook_configs: [{ url: "https://hooks.example.com/owner" }]
  - name: team
    webhook_configs: [{ url: "https://hooks.example.com/team" }]
