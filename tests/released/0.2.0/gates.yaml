version: 1
incumbent: tiny
threshold: 0.6
significance: 0.05
max_forbidden: incumbent
max_peak_memory: 20 GB
groups:
  a: {min_accuracy: 1%, max_p95_seconds: 25 s}
