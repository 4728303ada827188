"""Small gene panels: mRMR ranking and the FS_SVM learner of Bastani et al. (2013)."""
