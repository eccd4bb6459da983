# did_you_mean, error_highlight and syntax_suggest, which are loaded when an error that they improve is first described.
class << Primitive
  def offer_error_helpers
    helpers = { DidYouMean: "did_you_mean", ErrorHighlight: "error_highlight", SyntaxSuggest: "syntax_suggest/core_ext" }
    helpers.select! { |_, feature| feature_enabled?(feature.partition("/").first.tr("_", "-")) }
    helpers.each { |name, feature| Object.autoload(name, "#{library_root}/#{library_version}/#{feature}.rb") }
    @error_helpers = helpers.keys
  end

  def helpers_of(error)
    case error
    when NoMethodError then [NoMethodError, :ErrorHighlight, :DidYouMean]
    when NameError then [NameError, :ErrorHighlight, :DidYouMean]
    when KeyError then [KeyError, :DidYouMean]
    when LoadError then [LoadError, :DidYouMean]
    when NoMatchingPatternKeyError then [NoMatchingPatternKeyError, :DidYouMean]
    when TypeError then [TypeError, :ErrorHighlight]
    when ArgumentError then [ArgumentError, :ErrorHighlight]
    when SyntaxError then [SyntaxError, :SyntaxSuggest]
    end
  end

  # If it loads any, it gives the core class whose `detailed_message` now has them.
  def load_error_helpers(error)
    return unless @error_helpers

    helped, *helpers = helpers_of(error)
    paths = (helpers & @error_helpers).filter_map { |name| Object.autoload?(name) }
    helped if paths.count { |path| require_feature(path) } > 0
  rescue ThreadError, SystemCallError, LoadError
    nil # In a trap, or out of descriptors, the plain message must still get out.
  end

  # For when a helper has failed.
  def unhelped_message(error, highlight)
    decorated_message(class_of(error), to_str(error.message), highlight) if @error_helpers && helpers_of(error)
  rescue StandardError
    nil
  end
end
