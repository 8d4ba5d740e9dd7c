# LBP with an SVM and a forest on NUAA's official lists.
title: LBP on NUAA, after Deghbar and Dekkiche
notes:
  - The original swaps its two error rates. They are put back here, to agree with its accuracies.
recipe:
  name: lbp
  method: lbp
  task: liveness
  inputs:
    # The original names no filter. On NUAA's training list this cross-validates above bilinear.
    face: {crop: frame, size: 64, colour: grey, resize: bicubic, feature: {name: lbp}}
  sampling: {mode: spread, count: 30}
  validation: {share: 0}
  thresholds: {rule: fixed}
  learner:
    scaling: standard
    pca: {components: variance, variance: 0.8}
    lda: components
    search: {draws: 60, folds: 5}
    outputs: {features: false, pictures: false}
tables:
  classifiers:
    caption: The SVM and the forest on the official test list, and on its unseen people alone.
    splits: {official (leaky): official, unseen people: subject-disjoint}
    grid:
      classifier:
        svm: {learner.classifier: svm}
        forest: {learner.classifier: forest}
    extras:
      forest: {learner.outputs.ablation: true, learner.outputs.pictures: true}
    figures:
      [auc, accuracy, balanced_accuracy, f1_macro, f1_weighted, apcer_pooled, bpcer, hter, components]
    published:
      columns:
        [classifier, data, split, auc, accuracy, balanced_accuracy, f1_macro, f1_weighted,
         apcer_pooled, bpcer, hter, components]
      rows:
        - [svm, NUAA, official (leaky), .8507, .7505, .7042, .7130, .7403, .1196, .4720, .2958, 10]
        - [forest, NUAA, official (leaky), .8986, .8163, .8073, .8044, .8171, .1587, .2267, .1927, 10]
profiles:
  quick:
    max_files: 600
    set:
      sampling.count: 4
      learner.search: {draws: 2, folds: 2}
      learner.pca.candidates: [2, 5, 10]
      learner.parameters.forest.n_estimators: 30
