# Face swaps from 205 gradient, co-occurrence, wavelet and Gabor statistics, with a forest.
method: texture
task: deepfake
inputs:
  face:
    crop: box
    size: 200
    colour: rgb
    resize: bilinear
    feature:
      name: texture
      parameters: {layout: blocks, lbp: false, colour_histograms: false}
sampling: {mode: spread, count: 10}
thresholds: {rule: fixed}
learner:
  scaling: standard
  selection: {strategy: none}
  classifier: forest
  parameters:
    forest: {n_estimators: 1000, max_depth: 8}
  outputs:
    compare: [svm-linear, svm-poly1, svm-poly4, svm-sigmoid, svm, forest, xgboost, naive-bayes, mlp]
profiles:
  quick:
    sampling: {count: 4}
    learner:
      selection: {step: 20, draws: 5}
      parameters:
        forest: {n_estimators: 50}
        xgboost: {n_estimators: 100}
        mlp: {max_iter: 1000}
      outputs: {compare: [svm, forest]}
