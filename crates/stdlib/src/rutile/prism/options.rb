class << Primitive
  # The arguments of `prism_parse`, from Prism's keywords. `freeze` is for the caller.
  def prism_options(filepath: nil, line: nil, encoding: nil, version: nil, command_line: nil, frozen_string_literal: nil,
                    main_script: false, partial_script: false, scopes: nil, **rest)
    unknown = rest.keys - [:freeze]
    raise ArgumentError, "unknown keyword: #{unknown.first}" unless unknown.empty?

    [filepath && feature_path(filepath), to_long(line || 1), encoding && Encoding.find(encoding).name, prism_version(version),
     prism_switches(command_line || ""), frozen_string_literal, main_script, partial_script, prism_scopes(scopes)]
  end

  # Prism 1.8 knows no syntax that is new in Ruby 4.1.
  def prism_version(version)
    return "4.0" if version.nil? || %w[current latest].include?(version = to_str(version))
    raise ArgumentError, "invalid version: #{version}" unless version.match?(/\A(?:3\.[345]|4\.[01])(?:\.\d+)?\z/)

    version.start_with?("3.3", "3.4") ? version[0, 3] : "4.0"
  end

  def prism_switches(letters)
    to_str(letters).chars.uniq.sum { |letter| 1 << ("aelnpx".index(letter) or raise ArgumentError, "invalid command line flag: '#{letter}'") }
  end

  # The parser wants one more for the code itself.
  def prism_scopes(scopes)
    return [] if scopes.nil?
    raise TypeError, "wrong argument type #{scopes.class} (expected Array)" unless Array === scopes

    [*scopes, []].map do |scope|
      unless Array === scope || Prism::Scope === scope
        raise TypeError, "wrong argument type #{scope.class} (expected Array or Prism::Scope)"
      end

      Array === scope ? [0, *prism_locals(scope)] : [prism_forwarding(scope.forwarding), *prism_locals(scope.locals)]
    end
  end

  def prism_locals(names) = names.map { |name| Symbol === name ? name.name : raise(TypeError, "wrong argument type #{name.class} (expected Symbol)") }

  def prism_forwarding(marks)
    marks.uniq.sum { |mark| 1 << (%i[* ** & ...].index(mark) or raise ArgumentError, "invalid forwarding value: #{mark}") }
  end
end
