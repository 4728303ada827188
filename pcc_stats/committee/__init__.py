"""The personalised committee classifier of Jahid et al. (2014), and the parts it is made of."""
