# Texture statistics: nine classifiers, before and after each selection of features.
title: Texture statistics on UADFV, after EduardoH0/deepfakes_detection
notes:
  - The original publishes no accuracy or AUC, only how many features its selection kept.
  - Its co-occurrence, wavelet, Sobel and Gabor code has errors, which are corrected.
recipe:
  name: texture
  method: texture
  task: deepfake
  inputs:
    face:
      crop: box
      size: 200
      colour: rgb
      resize: bilinear
      feature: {name: texture, parameters: {layout: blocks}}
  sampling: {mode: spread, count: 10}
  thresholds: {rule: fixed}
  learner:
    scaling: standard
    classifier: forest
    parameters:
      forest: {n_estimators: 1000, max_depth: 8}
    outputs: {features: false, pictures: false}
tables:
  selection:
    caption: The 205 features of the block layout. A fifth of the frames, or of the videos, tests.
    splits: {by frame (leaky): by-frame, by video: holdout}
    grid:
      learner.classifier:
        [svm-linear, svm-poly1, svm-poly4, svm-sigmoid, svm, forest, xgboost, naive-bayes, mlp]
      selection:
        all features: {learner.selection.strategy: none}
        halves: {learner.selection.strategy: halves}
        random subsets: {learner.selection.strategy: random}
        correlation: {learner.selection.strategy: correlation}
    figures: [auc, accuracy]
    across: selection
  layouts:
    caption: The forest on the features that random subsets kept, split by video.
    splits: {by video: holdout}
    set: {learner.selection.strategy: random, learner.outputs: {features: true, pictures: true}}
    grid:
      layout:
        whole face: {inputs.face.feature.parameters.layout: whole}
        blocks: {inputs.face.feature.parameters.layout: blocks}
    figures: [features, selected_features, auc, accuracy]
    published:
      columns: [layout, data, features, selected_features]
      rows:
        - [whole face, UADFV, 53, 20]
        - [blocks, UADFV, 205, 35]
profiles:
  quick:
    max_files: 100
    set:
      sampling.count: 4
      learner.selection: {step: 20, draws: 2}
      learner.parameters.forest.n_estimators: 30
    only: {learner.classifier: [forest]}
