# Makes input.csv, and pROC's answers for it in expected.csv. Run it in this folder: Rscript freeze.R
library(pROC)
set.seed(1)

simulate <- function(study, n, prevalence, distances, digits) {
  y <- as.integer(seq_len(n) <= n * prevalence)
  shared <- rnorm(n)
  score <- function(distance) round(plogis(distance * (y - 0.5) + shared + rnorm(n, sd = 0.7)), digits)
  data.frame(study, y, a = score(distances[1]), b = score(distances[2]))[sample(n), ]
}

input <- rbind(
  simulate("balanced", 120, 0.5, c(1, 1.6), 6),
  simulate("one_perfect", 30, 0.4, c(1, 9), 6),
  simulate("rare", 200, 0.04, c(2, 1), 6),
  simulate("small", 12, 0.25, c(1, 2), 6),
  simulate("tied", 150, 0.3, c(1.5, 1.2), 1),
  simulate("worse_than_chance", 60, 0.5, c(-1, 1), 6)
)

answers <- function(rows) {
  curve <- function(scores) roc(rows$y, scores, levels = c(0, 1), direction = "<", quiet = TRUE)
  a <- curve(rows$a)
  b <- curve(rows$b)
  test <- roc.test(b, a, method = "delong", paired = TRUE)
  data.frame(
    study = rows$study[1], auc_a = as.numeric(auc(a)), variance_a = var(a, method = "delong"),
    difference = as.numeric(auc(b) - auc(a)), lower = test$conf.int[1], upper = test$conf.int[2], p = test$p.value,
    pROC = as.character(packageVersion("pROC"))
  )
}

write.csv(input, "input.csv", row.names = FALSE, quote = FALSE)
write.csv(do.call(rbind, lapply(split(input, input$study), answers)), "expected.csv", row.names = FALSE, quote = FALSE)
