version: 1
deciders:
  triage:
    cascade:
      - {decider: tempered, threshold: 0}
      - {decider: remote, timeout: 5}
  tempered: {model: tiny, precision: f32, calibration: calibration.json}
  averaged: {decider: tempered, orders: 2}
  remote: {url: "http://127.0.0.1:8080", model: d3, key_env: KEY, concurrency: 2, joint: false}
router:
  backends:
    quick: http://127.0.0.1:8081
    careful: {url: "http://127.0.0.1:8082/v1", model: big, timeout: 60}
  signals:
    late: {type: noul, decider: tempered, timeout: 2}
  routes:
    - {name: always, priority: 1, when: late at least 0, to: [careful, quick], on_unknown: match}
  default: quick
