# Pathname: what needs only the text of a path. It is part of the core, and loaded on first use.
class Pathname
  Primitive.define_reader(self, :path, :@path)
  protected :path

  def initialize(path)
    path = path.to_path if !(String === path) && Primitive.responds_to?(path, :to_path)
    path = Primitive.try_str(path) or raise TypeError, "Pathname.new requires a String, #to_path or #to_str"
    raise ArgumentError, "pathname contains null byte" if path.include?("\0")

    Primitive.check_frozen(self)
    Primitive.set_ivar(self, :@path, path.dup)
  end

  def freeze
    path.freeze
    super
  end

  def to_s = path.dup
  alias to_path to_s
  def inspect = "#<Pathname:#{path}>"
  def hash = path.hash
  def ==(other) = Pathname === other && other.path == path
  alias === ==
  alias eql? ==
  def <=>(other) = Pathname === other ? path.b.tr("/", "\0") <=> other.path.b.tr("/", "\0") : nil

  def absolute? = path.start_with?("/")
  def relative? = !absolute?
  def root? = absolute? && Primitive.path_names(path).empty?
  def parent = self + ".."
  def extname = File.extname(path)
  def dirname = self.class.new(File.dirname(path))
  def basename(...) = self.class.new(File.basename(path, ...))
  def split = File.split(path).map { |part| self.class.new(part) }
  def sub_ext(extension) = self.class.new((extname.empty? ? path : path[0, path.rindex(extname)]) + extension)
  def sub(...) = self.class.new(path.sub(...))
  def fnmatch(pattern, ...) = File.fnmatch(pattern, path, ...)
  def fnmatch?(...) = fnmatch(...)

  def +(other) = Pathname.new(Primitive.path_sum(path, Kernel.Pathname(other).to_s))
  alias / +

  def join(*others)
    return self if others.empty?

    parts = [self, *others].map { |part| Kernel.Pathname(part) }
    parts.reverse.inject { |tail, head| tail.absolute? ? tail : head + tail }
  end

  def cleanpath(consider_symlink = false)
    names = Primitive.path_names(path)
    kept = names - ["."]
    kept = kept.drop_while { |name| name == ".." } if absolute?
    kept = Primitive.path_resolved(kept, absolute?) unless consider_symlink
    if consider_symlink && !kept.empty? && kept.last != ".."
      kept << "." if names.last == "."
      kept << "" if names.last != "." && path.end_with?("/")
    end
    self.class.new(Primitive.path_of(absolute? ? "/" : "", kept, path.encoding))
  end

  def relative_path_from(base)
    base = Kernel.Pathname(base).cleanpath
    unless absolute? == base.absolute?
      raise ArgumentError, "different prefix: #{(absolute? ? "/" : "").inspect} and #{base.path.inspect}"
    end

    own, other = [cleanpath, base].map { |clean| Primitive.path_names(clean.path) - ["."] }
    shared = own.zip(other).take_while { |name, other_name| name == other_name }.size
    raise ArgumentError, "base_directory has ..: #{base.path.inspect}" if other.drop(shared).include?("..")

    Pathname.new(Primitive.path_of("", ([".."] * (other.size - shared)) + own.drop(shared), path.encoding))
  end

  def each_filename(&)
    return to_enum(:each_filename) unless block_given?

    Primitive.path_names(path).each(&)
    nil
  end

  def ascend
    return to_enum(:ascend) unless block_given?

    yield self
    Primitive.path_ancestors(path).reverse_each { |ancestor| yield self.class.new(ancestor) }
    nil
  end

  def descend(&)
    return to_enum(:descend) unless block_given?

    ascend.reverse_each(&)
    nil
  end
end

class << Primitive
  def path_names(path) = path.b.split("/").reject(&:empty?).each { |name| name.force_encoding(path.encoding) }

  def path_of(root, names, encoding)
    text = "#{root}#{names.join("/")}"
    text.empty? ? ".".encode(encoding) : text
  end

  # The names left when each `..` has cancelled the one before it.
  def path_resolved(names, is_absolute)
    names.each_with_object([]) do |name, kept|
      stays = name != ".." || kept.last == ".." || (kept.empty? && !is_absolute)
      stays ? kept << name : kept.pop
    end
  end

  # Each name's start and end, in bytes.
  def path_spans(path)
    offset = 0
    path.b.split("/").filter_map do |name|
      offset += name.bytesize + 1
      [offset - name.bytesize - 1, offset - 1] unless name.empty?
    end
  end

  # The shortest first.
  def path_ancestors(path)
    spans = path_spans(path)
    ends = spans[...-1].map(&:last)
    ends.unshift(1) if path.start_with?("/") && !spans.empty?
    ends.map { |length| path.byteslice(0, length) }
  end

  # A `..` that starts `tail` cancels a name of `head`. The rest of both stays as it was written.
  def path_sum(head, tail)
    return tail if tail.start_with?("/")

    head_names = path_names(head)
    tail_names = path_names(tail)
    loop do
      tail_names.shift while tail_names.first == "."
      break if head_names.empty?
      next head_names.pop if head_names.last == "."
      break if head_names.last == ".." || tail_names.first != ".."

      head_names.pop
      tail_names.shift
    end
    tail_names.shift while head_names.empty? && head.start_with?("/") && tail_names.first == ".."
    start = head_names.empty? ? head.b[%r{\A/*}] : head.byteslice(0, path_spans(head)[head_names.size - 1].last)
    return start.empty? ? "." : start if tail_names.empty?

    rest = tail.byteslice(path_spans(tail)[-tail_names.size].first..)
    head_names.empty? ? start + rest : "#{start}/#{rest}"
  end
end

Primitive.load_library("rutile/pathname_files")
