# Penalised logistic and Cox regression for benchmarks/risk.py, by glmnet.
# Each line of input names a training table, a test table and a file for the scores, with tabs between.
# The training table starts with the outcome by the horizon, its weight, time, event and inner fold.
suppressMessages(library(glmnet))

read <- function(file) {
  matrix(scan(file, sep = ",", quiet = TRUE), nrow = length(readLines(file)), byrow = TRUE)
}

scores <- function(train, test) {
  score <- function(rows, y, family, alpha, weights) tryCatch({
    fit <- cv.glmnet(train[rows, -(1:5)], y, weights = weights, family = family, alpha = alpha,
                     foldid = train[rows, 5], nlambda = 30)
    predict(fit, test, s = "lambda.min")[, 1]
  }, error = function(error) rep(NA, nrow(test)))

  known <- !is.na(train[, 1])
  # glmnet's Cox model takes many minutes on larger tables, so they get the logistic one alone.
  timed <- !is.na(train[, 3]) & nrow(train) <= 10000
  follow_up <- cbind(time = train[timed, 3] + 1e-6, status = train[timed, 4])
  found <- list()
  for (penalty in c("ridge", "lasso")) {
    alpha <- as.numeric(penalty == "lasso")
    found[[paste(penalty, "logistic")]] <- score(known, train[known, 1], "binomial", alpha, train[known, 2])
    found[[paste(penalty, "Cox")]] <- score(timed, follow_up, "cox", alpha, NULL)
  }
  data.frame(found, check.names = FALSE)
}

input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  files <- strsplit(line, "\t")[[1]]
  write.csv(scores(read(files[1]), read(files[2])), files[3], row.names = FALSE)
  cat("done\n")
}
