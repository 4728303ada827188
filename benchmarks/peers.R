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
group <- x[, 1] > 0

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
  concordance = function() concordance(y ~ x[, 1], reverse = TRUE)
)
control <- coxph.control()
if (exists("folds")) held_out <- split(seq_along(time), folds)
set.seed(1)
times <- c()
while (sum(times) < 4 || (length(times) < 3 && tail(times, 1) < 4)) {
  times <- c(times, system.time(answer <- suppressWarnings(work()))[["elapsed"]])
}
if (kind == "coxnet") writeBin(as.vector(answer), path("coef"))
cat("\n", as.character(packageVersion(peer)), min(times), "\n")
