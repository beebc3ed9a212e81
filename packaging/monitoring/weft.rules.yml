# Alerts for Prometheus. They expect the job to be called "weft", with one job for each subnet.
groups:
  - name: weft
    rules:
      - alert: WeftUnreachable
        expr: up{job=~"weft.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "weftd on {{ $labels.instance }} does not answer"
      - alert: WeftNoMaster
        expr: max by (job) (weft_master) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "None of the managers that answer is master"
      - alert: WeftSeveralMasters
        expr: sum by (job) (weft_master) > 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} managers are master, so the fabric may be split"
      - alert: WeftSubnetNotUp
        expr: weft_subnet_up == 0 and weft_master == 1 and increase(weft_rounds_total[2m]) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The manager cannot finish configuring the subnet; see weft events"
      - alert: WeftUnreachablePairs
        expr: weft_unreachable_pairs > 0 and weft_master == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} pairs of ports have no route; see weft check"
      - alert: WeftCreditLoop
        expr: weft_credit_loop == 1 and weft_master == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The routes in force can deadlock; see weft check"
      - alert: WeftNodeIsolated
        expr: weft_isolated_nodes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} nodes are kept out of the subnet; see weft status"
      - alert: WeftSwitchLost
        expr: >-
          max_over_time(weft_nodes{type="switch"}[1h]) - weft_nodes{type="switch"} > 0
          and ignoring (type) weft_master == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} switches have left within the hour; see weft events"
      - alert: WeftLinksInactive
        expr: weft_links_inactive > 0 and weft_master == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} cables are up but carry no data; see weft links -w state=inactive"
      - alert: WeftLinksDegraded
        expr: weft_links_degraded > 0 and weft_master == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} cables run below their best; see weft links -w degraded=true"
      - alert: WeftLinksFlapping
        expr: weft_links_flapping > 0 and weft_master == 1
        labels: {severity: warning}
        annotations:
          summary: "Routes avoid {{ $value }} flapping cables; see weft links -w state=flapping"
      - alert: WeftLinkErrors
        expr: weft_findings{kind="errors"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} ports keep counting errors; see weft top"
      - alert: WeftAdministratorOverloaded
        expr: rate(weft_sa_dropped_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The administrator is dropping queries"
