# Prints the commonest words of the given files, counted on every core.
#
#   rutile examples/parallel_word_count.rb FILE...
#
# Text is read as UTF-8, or as its byte order mark says, and folded to lower case.
require "etc"

module WordCount
  CHUNK_BYTES = 256 * 1024
  WORD = /[[:word:]]+/
  SHOWN = 20

  class NotText < StandardError
  end

  # Yields a file in pieces that end at a line end, so that no word is cut in two.
  def self.each_chunk(path)
    File.open(path, "rb:bom|utf-8:utf-8") do |file|
      while (chunk = file.gets(nil, CHUNK_BYTES))
        chunk << file.gets.to_s
        raise NotText, "#{path} is not valid UTF-8. Save it as UTF-8." unless chunk.valid_encoding?
        raise NotText, "#{path} holds NUL bytes, as binary files and UTF-16 do. Save it as UTF-8." if chunk.include?("\0")

        yield chunk
      end
    end
  rescue EncodingError => error
    raise NotText, "#{path} is not what its byte order mark says: #{error.message}"
  end

  def self.count(chunk, counts) = chunk.downcase.scan(WORD).tally(counts)

  def self.count_from(chunks)
    counts = {}
    chunks.each { |chunk| count(chunk, counts) }
    counts
  end

  # The channel is short, so the reader waits for the workers and memory stays flat.
  def self.count_in_parallel(paths, cores = [Etc.nprocessors, Thread::Isolated.limit].min)
    chunks = Channel.new(2 * cores)
    workers = Array.new(cores) { Thread.new(method(:count_from), chunks) }
    begin
      paths.each { |path| each_chunk(path) { |chunk| chunks << chunk } }
    ensure
      chunks.close
    end
    workers.map(&:value).inject { |all, more| all.merge!(more) { |_word, here, there| here + there } }
  end

  def self.report(counts)
    counts.min_by(SHOWN) { |word, count| [-count, word] }.each { |word, count| puts "#{count.to_s.rjust(10)}  #{word}" }
    puts "#{counts.each_value.sum} words, #{counts.size} different"
  end
end

if $PROGRAM_NAME == __FILE__
  abort "usage: rutile #{$PROGRAM_NAME} FILE..." if ARGV.empty?
  begin
    WordCount.report(WordCount.count_in_parallel(ARGV))
  rescue SystemCallError, WordCount::NotText => error
    abort "#{$PROGRAM_NAME}: #{error.message}"
  end
end
