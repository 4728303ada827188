# Writes r_answers.json for the vignette on agreement with R, renewing the answers of the packages that this R has.
#   python -c "import pcc_stats as ps; c = ps.datasets.nki70(); c.clinical.join(c.X).to_csv('nki70.csv')"
#   Rscript r_answers.R nki70.csv
library(survival)
d <- read.csv(commandArgs(TRUE)[1], row.names = 1, check.names = FALSE)
x <- as.matrix(d[, -(1:7)])
y <- Surv(d$time, d$event)
folds <- (seq_len(nrow(d)) - 1) %% 5 + 1
answers <- if (file.exists("r_answers.json")) jsonlite::read_json("r_answers.json", simplifyVector = TRUE) else list()
keep <- function(package, ...) {
  answers$versions[[package]] <<- format(packageVersion(package))
  answers[names(list(...))] <<- lapply(list(...), as.numeric)
}
if (is.null(answers$versions)) answers$versions <- list()

cox <- coxph(y ~ age + nodes + er, d)
curve <- summary(survfit(y ~ 1), times = c(5, 10))
keep("survival",
  "Kaplan-Meier at 5 and 10 years" = curve$surv,
  "Its lower limits" = curve$lower,
  "Log-rank statistic" = survdiff(y ~ grade, d)$chisq,
  "Cox coefficients" = coef(cox),
  "Their standard errors" = sqrt(diag(vcov(cox))),
  "Proportional-hazards test" = cox.zph(cox)$table["GLOBAL", "chisq"],
  "Concordance" = cox$concordance["concordance"]
)
if (requireNamespace("glmnet", quietly = TRUE)) {
  net <- glmnet::glmnet(x, y, family = "cox", alpha = 0.5, lambda = 0.1, thresh = 1e-14)
  tuned <- glmnet::cv.glmnet(x, y, family = "cox", foldid = folds, thresh = 1e-11, lambda.min.ratio = 0.1)
  keep("glmnet", "Elastic-net coefficients" = coef(net), "Cross-validated lasso penalty" = tuned$lambda.min)
}
if (requireNamespace("CoxBoost", quietly = TRUE)) {
  library(CoxBoost)
  boost <- CoxBoost::CoxBoost(d$time, d$event, x, stepno = 100)
  held_out <- split(seq_len(nrow(d)), folds)
  tuned <- CoxBoost::cv.CoxBoost(d$time, d$event, x, penalty = 9 * sum(d$event), K = 5, folds = held_out)
  keep("CoxBoost",
    "CoxBoost coefficients" = boost$coefficients[101, ] / apply(x, 2, sd),
    "Cross-validated CoxBoost steps" = tuned$optimal.step
  )
}
jsonlite::write_json(answers, "r_answers.json", digits = I(10), auto_unbox = TRUE)
