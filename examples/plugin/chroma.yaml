# Liveness from colours that the bona fide training faces don't have.
method: one-class
task: liveness
inputs:
  face:
    crop: box
    size: 64
    colour: rgb
    resize: area
    feature: {name: chroma, parameters: {bins: 32}}
learner: {least_deviation: 0.02}
