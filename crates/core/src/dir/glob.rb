# Finding files by wildcard.
class << Dir
  def [](*patterns, base: nil, sort: true) = glob(patterns.size == 1 ? patterns[0] : patterns, base:, sort:)

  def glob(patterns, positional_flags = 0, flags: positional_flags, base: nil, sort: true, &block)
    Primitive.check_flag(:sort, sort)
    flags = Primitive.to_c_int(flags)
    base = base.nil? ? "" : Primitive.to_path(base)
    patterns = (Primitive.try_ary(patterns) || [patterns]).flat_map do |pattern|
      if Primitive.is_a?(pattern, String) && pattern.b.include?("\0")
        raise ArgumentError, "nul-separated glob pattern is deprecated"
      end

      Primitive.glob_expand_braces(Primitive.to_path(pattern), flags)
    end
    paths = Primitive.sys(Primitive.sys_persisting { Primitive.glob_walk(patterns, flags, base) }, patterns[0], "glob_opendir")
    return paths unless block_given?

    paths.each(&block)
    nil
  end
end

class << Primitive
  def glob_expand_braces(pattern, flags)
    bytes = pattern.b
    return [pattern] unless bytes.include?("{")

    cuts = []
    depth = 0
    index = -1
    while (byte = bytes[index += 1])
      index += 1 if byte == "\\" && flags & File::FNM_NOESCAPE == 0
      cuts << index if (byte == "{" && (depth += 1) == 1) || (byte == "," && depth == 1)
      next unless byte == "}" && depth > 0 && (depth -= 1) == 0

      return (cuts << index).each_cons(2).flat_map do |from, to|
        chosen = bytes[0, cuts[0]] + bytes[(from + 1)...to] + bytes[(index + 1)..]
        glob_expand_braces(chosen.force_encoding(pattern.encoding), flags)
      end
    end
    [pattern]
  end
end
