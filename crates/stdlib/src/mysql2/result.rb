module Mysql2
  class Result
    include Enumerable

    def self.new(*) = raise(TypeError, "allocator undefined for #{self}")
    def self.allocate = new
    def self.of(layout, rows, options, session) = Primitive.allocate(self).tap { it.__send__(:initialize, layout, rows, options, session) }

    # If it is streamed, the rows are still to come.
    def initialize(layout, rows, options, session)
      @layout = layout
      @rows = rows
      @options = options
      @session = session if options[:stream]
      @status = session.status
      @size = rows.size
    end

    def fields = @layout.names(@options)
    def field_types = @layout.types
    def server_flags = { no_good_index_used: 0x10, no_index_used: 0x20, query_was_slow: 0x800 }.transform_values { @status.anybits?(it) }
    def size = @size
    def unread? = @options[:stream] && !@is_spent && !@rows.empty?
    def count(*item, &) = item.empty? && !block_given? ? @size : super

    def each(options = nil, &block)
      return @cached.each(&block).then { @cached } if @cached && block

      raise LocalJumpError, "no block given" if @options[:is_prepared] && !block

      options = options ? @options.merge(options) : @options
      return @cached || [].tap { |all| each(options) { all << it } } unless block

      reader = @layout.reader(options)
      return stream { yield reader.read(it) } if @options[:stream]

      # A loop that is left early keeps what it has built, unless the next one asks for another form.
      @built = [] unless options[:cache_rows] && options == @built_with
      @built_with = options
      built = @built
      @rows.size.times { yield(built[it] ||= reader.read(@rows[it])) }
      @cached = built if options[:cache_rows]
      built
    end

    def to_a(*options)
      return super unless options.empty? && !@options[:stream] && !@built

      reader = @layout.reader(@options)
      built = @cached || @rows.map { reader.read(it) }
      @options[:cache_rows] ? (@cached = built).dup : built
    end

    def free
      stream { nil } if @session || unread?
      nil
    end

    private

    def stream
      if @is_spent
        raise Error, "You have already fetched all the rows for this query and streaming is true. (to reiterate you must requery)."
      end

      until @rows.empty? && !@session
        next read_rows if @rows.empty?

        @size += 1
        yield @rows.shift
      end
      @is_spent = true
      nil
    end

    # The session's next rows are another result's once this one has ended, failed or been abandoned.
    def read_rows
      session = @session
      has_more = session.use { session.streaming?(self) ? session.stream_into(@rows) : raise(Error, "the result was abandoned") }
    ensure
      @session = nil unless has_more
    end
  end
end
