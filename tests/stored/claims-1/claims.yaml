title: Simulated triage
analysis: {threshold: 0.5}
claims:
  - id: finds
    says: It finds most bleeds.
    test: {metric: sensitivity, operating_point: threshold=0.5, at_least: 0.75}
    otherwise: Do not deploy.
  - id: quiet
    says: It raises few false alerts.
    test: {metric: specificity, operating_point: threshold=0.5, at_least: 90%}
    primary: false
  - id: useful
    says: It may reorder the worklist.
    rests_on: [finds, quiet]
