# What `require "pathname"` adds to the core's Pathname.
class Pathname
  def self.mktmpdir
    require "tmpdir"
    block_given? ? Dir.mktmpdir { |folder| yield new(folder) } : new(Dir.mktmpdir)
  end

  # Parents come before their children, in sorted order. `throw :prune` skips a folder's contents.
  def find(ignore_error: true)
    return to_enum(:find, ignore_error:) unless block_given?

    stat
    pending = [self]
    while (entry = pending.pop)
      catch(:prune) do
        yield entry
        begin
          pending.concat(entry.children.sort_by(&:to_s).reverse) if entry.lstat.directory?
        rescue Errno::ENOENT, Errno::EACCES, Errno::ENOTDIR, Errno::ELOOP, Errno::ENAMETOOLONG, Errno::EINVAL
          raise unless ignore_error
        end
      end
    end
  end

  # Like `rm -rf`, it follows no link and skips what it cannot remove.
  def rmtree(noop: nil, verbose: nil)
    $stdout.puts "rm -rf #{self}" if verbose
    return self if noop

    (symlink? || !exist? ? [self] : find.to_a).reverse_each do |entry|
      entry.unlink
    rescue SystemCallError
      next
    end
    self
  end
end
