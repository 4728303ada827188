# Times one R peer: Rscript peers.R PACKAGE FOLDER. The same protocol as peers.py.
arguments <- commandArgs(TRUE)
peer <- arguments[1]
path <- function(name) file.path(arguments[2], name)
if (!requireNamespace(peer, quietly = TRUE)) quit(status = 3)
for (name in c("survival", peer)) suppressMessages(library(name, character.only = TRUE))
numbers <- function(name) readBin(path(name), "double", file.size(path(name)) / 8)
source(path("task.R"))
time <- numbers("time")
event <- numbers("event")
x <- matrix(numbers("X"), length(time), byrow = TRUE)
y <- Surv(time, event)
group <- x[, 1] > mean(x[, 1])
if (kind == "cox_zph") fit <- coxph(y ~ x, x = TRUE)
score <- function(...) {
  risks <- lapply(list(...), function(column) plogis(-x[, column]))
  riskRegression::Score(risks, Surv(time, event) ~ 1, data.frame(time, event), times = horizon, null.model = FALSE)
}
arrays <- t(x)

work <- switch(kind,
  coxnet = function() as.matrix(glmnet::glmnet(x, y, family = "cox", alpha = l1_ratio, lambda = lam)$beta),
  cv_coxnet = function() glmnet::cv.glmnet(x, y, family = "cox", alpha = l1_ratio, nfolds = 5),
  coxboost = function() CoxBoost::CoxBoost(time, event, x, return.score = FALSE),
  cv_coxboost = function() CoxBoost::cv.CoxBoost(time, event, x, K = 5, penalty = 9 * sum(event), multicore = 2, folds = held_out),
  tune_coxboost = function() CoxBoost::optimCoxBoostPenalty(time, event, x, K = 5, multicore = 2, folds = held_out),
  coxscreen = function() for (j in seq_len(ncol(x))) {
    coxph.fit(x[, j, drop = FALSE], y, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)
  },
  coxph = function() coxph(y ~ x),
  survfit = function() survfit(y ~ group),
  survdiff = function() survdiff(y ~ group),
  concordance = function() concordance(y ~ x[, 1], reverse = TRUE),
  cox_zph = function() cox.zph(fit),
  evaluate = function() list(score(1), concordance(y ~ x[, 1]), coxph(y ~ group), coxph(y ~ x[, 1]), survdiff(y ~ group)),
  compare = function() for (column in c(1, ncol(x))) {
    list(concordance(y ~ x[, column]), coxph(y ~ group), coxph(y ~ x[, column]), survdiff(y ~ group))
    if (column > 1) score(1, column)
  },
  quantile_normalize = function() normalize.quantiles(arrays),
  rma = function() {
    subColSummarizeMedianpolishLog(normalize.quantiles(rma.background.correct(arrays)), (seq_len(ncol(x)) - 1) %/% 10)
  },
  harmonize = function() suppressMessages(sva::ComBat(arrays, 1 + (seq_along(time) > length(time) / 2), ref.batch = 1))
)
control <- coxph.control()
if (exists("folds")) held_out <- split(seq_along(time), folds)
set.seed(1)
times <- c()
while (sum(times) < seconds || (length(times) < 3 && tail(times, 1) < 4)) {
  start <- Sys.time()
  answer <- suppressWarnings(work())
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
if (kind == "coxnet") writeBin(as.vector(answer), path("coef"))
cat("\n", as.character(packageVersion(peer)), min(times), "\n")
