# lbp with 2 to 50 components, each with and without the LDA value.
recipes: [lbp]
set:
  learner.search.draws: 0
  learner.outputs: {compare: [], ablation: false, pictures: false}
grid:
  learner.pca.components: [2, 5, 10, 20, 28, 35, 40, 50]
  learner.lda: [none, components]
