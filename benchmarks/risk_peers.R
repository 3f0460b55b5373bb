# Penalised logistic and Cox regression for benchmarks/risk.py, by glmnet.
#   Rscript risk_peers.R TRAIN.csv TEST.csv OUT.csv
# TRAIN's first columns are the outcome by the horizon, its weight, time, event and inner fold.
suppressMessages(library(glmnet))
files <- commandArgs(TRUE)
read <- function(file) do.call(rbind, lapply(strsplit(readLines(file), ","), as.numeric))
train <- read(files[1])
test <- read(files[2])
x <- train[, -(1:5)]

score <- function(rows, y, family, alpha, weights) tryCatch({
  fit <- cv.glmnet(x[rows, ], y, weights = weights, family = family, alpha = alpha,
                   foldid = train[rows, 5], nlambda = 30)
  predict(fit, test, s = "lambda.min")[, 1]
}, error = function(error) rep(NA, nrow(test)))

known <- !is.na(train[, 1])
timed <- !is.na(train[, 3])
follow_up <- cbind(time = train[timed, 3] + 1e-6, status = train[timed, 4])
scores <- list()
for (alpha in c(0, 1)) {
  penalty <- if (alpha) "lasso" else "ridge"
  scores[[paste(penalty, "logistic")]] <- score(known, train[known, 1], "binomial", alpha, train[known, 2])
  scores[[paste(penalty, "Cox")]] <- score(timed, follow_up, "cox", alpha, NULL)
}
write.csv(data.frame(scores, check.names = FALSE), files[3], row.names = FALSE)
