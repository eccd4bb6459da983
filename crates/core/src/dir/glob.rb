# Finding files by wildcard.
class << Dir
  def [](*patterns, base: nil, sort: true) = glob(patterns.size == 1 ? patterns[0] : patterns, base:, sort:)

  def glob(patterns, positional_flags = 0, flags: positional_flags, base: nil, sort: true, &block)
    Primitive.check_flag(:sort, sort)
    flags = Primitive.to_c_int(flags)
    base = base.nil? ? "" : Primitive.to_path(base)
    paths = (Primitive.try_ary(patterns) || [patterns]).flat_map do |pattern|
      if Primitive.is_a?(pattern, String) && pattern.b.include?("\0")
        raise ArgumentError, "nul-separated glob pattern is deprecated"
      end

      Primitive.glob_expand_braces(Primitive.to_path(pattern), flags).flat_map do |one|
        Primitive::Glob.new(one, flags, base).paths
      end
    end
    return paths unless block_given?

    paths.each(&block)
    nil
  end
end

class << Primitive
  def glob_expand_braces(pattern, flags)
    bytes = pattern.b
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

class << Primitive
  # The walk for one pattern without braces. Paths are kept as bytes until they are found.
  class Glob
    def initialize(pattern, flags, base)
      @encoding = pattern.encoding == Encoding::US_ASCII ? Encoding.default_external : pattern.encoding
      @segments = pattern.b.split("/", -1)
      @flags = flags & ~File::FNM_CASEFOLD
      @base = base.empty? || pattern.start_with?("/") ? "".b : "#{base.b}/".b
      @found = []
    end

    def paths
      walk("".b, 0, false) unless @segments.empty?
      @found.map { |path| path.force_encoding(@encoding) }
    end

    private

    # `prefix` is empty or ends with a slash. Below a wildcard, "." is not listed.
    def walk(prefix, index, below_wildcard)
      segment = @segments[index]
      if segment == "**" && index < @segments.size - 1
        index += 1 while index < @segments.size - 2 && ["**", ""].include?(@segments[index + 1])
        walk_recursively(prefix, index + 1, below_wildcard)
      elsif wildcard?(segment)
        names(prefix, below_wildcard).each { |name| enter(prefix + name, index, true) if matches?(segment, name) }
      else
        enter(prefix + unescape(segment), index, below_wildcard)
      end
    end

    def walk_recursively(prefix, index, below_wildcard)
      Primitive.interrupt_point
      segment = @segments[index]
      listed = wildcard?(segment) || ![".", "..", ""].include?(segment)
      walk(prefix, index, below_wildcard) unless listed
      names(prefix, below_wildcard || @flags & File::FNM_DOTMATCH == 0).each do |name|
        enter(prefix + name, index, true) if listed && matches?(segment, name)
        if name == "." || !matches?("*", name) || !Primitive.file_try_stat(@base + prefix + name, false)&.directory?
          next
        end

        walk_recursively("#{prefix}#{name}/".b, index, true)
      end
    end

    def enter(path, index, below_wildcard)
      if index < @segments.size - 1
        walk("#{path}/".b, index + 1, below_wildcard)
      elsif Primitive.file_try_stat(@base + path, false)
        @found << (path.empty? ? "/".b : path)
      end
    end

    def names(prefix, below_wildcard)
      directory = (@base + prefix).then { it.empty? ? "." : it }
      names = Primitive.sys_persisting { Primitive.sys_entries(directory) }
      return (names - (below_wildcard ? [".", ".."] : [".."])).sort unless Primitive.sys_failed?(names)

      # A folder that is absent or forbidden holds no match. One that merely could not be read might.
      is_unreadable = Primitive.lacks_descriptors?(names) || names == -Errno::ENOMEM::Errno || names == -Errno::EIO::Errno
      is_unreadable ? Primitive.sys(names, directory, "glob_opendir") : []
    end

    def escapes? = @flags & File::FNM_NOESCAPE == 0
    def wildcard?(segment) = segment.match?(escapes? ? /\A(?:\\.|[^\\])*?[*?\[]/m : /[*?\[]/)
    def unescape(segment) = escapes? ? segment.split(/\\(.?)/m).join.b : segment

    def matches?(segment, name)
      Primitive.path_matches?(segment.dup.force_encoding(@encoding), name.dup.force_encoding(@encoding), @flags)
    end
  end
end
