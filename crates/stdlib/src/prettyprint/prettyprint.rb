# Lays out text in groups. A group stays on one line if it fits; otherwise all its own breaks become newlines.
#
# Text waits in a queue from the first undecided break on. When the line overflows, the outermost group with
# a waiting break is broken, so the queue never holds much more than a line.
class PrettyPrint
  class Group
    attr_reader :depth

    def initialize(depth) = @depth = depth
    def break = @is_broken = true
    def break? = @is_broken || false
    def first? = @is_started ? false : (@is_started = true)
  end

  # Text, or a break if it has a group.
  Piece = Struct.new(:text, :width, :group, :indent)
  private_constant :Piece

  def self.format(output = +"", maxwidth = 79, newline = "\n", genspace = nil)
    printer = PrettyPrint.new(output, maxwidth, newline, &genspace)
    yield printer
    printer.flush
    output
  end

  def self.singleline_format(output = +"", *)
    yield SingleLine.new(output)
    output
  end

  attr_reader :output, :maxwidth, :newline, :genspace, :indent

  def initialize(output = +"", maxwidth = 79, newline = "\n", &genspace)
    @output = output
    @maxwidth = maxwidth
    @newline = newline
    @genspace = genspace || ->(count) { " " * count }
    @indent = @column = @waiting_width = 0
    @waiting = []
    @open_groups = [Group.new(0)]
  end

  def current_group = @open_groups.last

  def text(text, width = text.length)
    return enqueue(Piece.new(text, width)) unless @waiting.empty?

    @output << text
    @column += width
  end

  def breakable(separator = " ", width = separator.length)
    enqueue(Piece.new(separator, width, current_group, @indent))
    flush if current_group.break?
  end

  def fill_breakable(separator = " ", width = separator.length) = group { breakable(separator, width) }

  def group(indent = 0, opening = "", closing = "", opening_width = opening.length, closing_width = closing.length)
    text(opening, opening_width)
    group_sub { nest(indent) { yield } }
    text(closing, closing_width)
  end

  def group_sub
    @open_groups << Group.new(@open_groups.size)
    yield
  ensure
    @open_groups.pop
  end

  def nest(indent)
    outer = @indent
    @indent += indent
    yield
  ensure
    @indent = outer
  end

  def break_outmost_groups
    while @column + @waiting_width > @maxwidth && !@waiting.empty?
      outermost = @waiting.select(&:group).reverse.min_by { |piece| piece.group.depth }
      outermost.group.break
      @open_groups.first(outermost.group.depth + 1).each(&:break)
      nil until write_next.equal?(outermost)
      write_next until @waiting.empty? || @waiting.first.group
    end
  end

  def flush
    write_next until @waiting.empty?
  end

  private

  def enqueue(piece)
    @waiting << piece
    @waiting_width += piece.width
    break_outmost_groups unless piece.group&.break?
  end

  def write_next
    piece = @waiting.shift
    @waiting_width -= piece.width
    if piece.group&.break?
      @output << @newline << @genspace.call(piece.indent)
      @column = piece.indent
    else
      @output << piece.text
      @column += piece.width
    end
    piece
  end

  # The same interface, with no line ever broken.
  class SingleLine
    def initialize(output, _maxwidth = nil, _newline = nil)
      @output = output
      @groups = [Group.new(0)]
    end

    def text(text, _width = nil) = @output << text
    def breakable(separator = " ", _width = nil) = @output << separator
    alias fill_breakable breakable
    def nest(_indent) = yield
    def flush = nil
    def first? = @groups.last.first?

    def group(_indent = nil, opening = "", closing = "", _opening_width = nil, _closing_width = nil)
      @groups << Group.new(@groups.size)
      @output << opening
      yield
      @output << closing
      @groups.pop
    end
  end
end
