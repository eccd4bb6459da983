# Complex numbers have no order, so they give up what Numeric builds on one. This must load after Numeric.
class Complex
  undef_method :%, :div, :divmod, :floor, :ceil, :modulo, :remainder, :round, :step, :truncate
  undef_method :i, :positive?, :negative?
  undef_method :<, :<=, :>, :>=, :between?, :clamp
end
