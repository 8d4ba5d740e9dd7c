# Residual co-occurrences: the face crop against the whole frame, split by frame and by video.
title: Residual co-occurrences, after Xia et al. (2022) and sandy1990418/DeepFakeDetection
notes:
  - The original's gradient wraps around in 8 bits, and it never scales it. Both are corrected.
recipe:
  name: cooccurrence
  method: cooccurrence
  task: deepfake
  inputs:
    face:
      crop: box
      size: 128
      colour: rgb
      resize: bilinear
      feature: {name: cooccurrence, parameters: {variant: pairs, min_max: true}}
  sampling: {mode: spread, count: 30}
  validation: {share: 0}
  thresholds: {rule: fixed}
  learner:
    scaling: auto
    outputs: {features: false, pictures: false}
tables:
  inputs:
    caption: A fifth of the frames, or of the videos, is the test part.
    splits: {by frame (leaky): by-frame, by video: holdout}
    grid:
      input:
        face crop: {inputs.face.crop: box}
        whole frame: {inputs.face.crop: frame}
      learner.classifier: [logistic, naive-bayes, svm, forest]
    figures: [auc, accuracy, f1_macro]
    across: learner.classifier
    published:
      columns: [input, learner.classifier, data, split, accuracy]
      rows:
        - [face crop, logistic, Celeb-DF, by frame (leaky), .66]
        - [face crop, naive-bayes, Celeb-DF, by frame (leaky), .60]
        - [face crop, svm, Celeb-DF, by frame (leaky), .69]
        - [face crop, forest, Celeb-DF, by frame (leaky), .81]
        - [whole frame, logistic, Celeb-DF, by frame (leaky), .57]
        - [whole frame, naive-bayes, Celeb-DF, by frame (leaky), .54]
        - [whole frame, svm, Celeb-DF, by frame (leaky), .60]
        - [whole frame, forest, Celeb-DF, by frame (leaky), .80]
profiles:
  quick:
    max_files: 100
    set: {sampling.count: 5, learner.parameters.forest.n_estimators: 30}
    only: {learner.classifier: [logistic, forest]}
