{ A list with a mistake, on purpose: it reads an item after disposing of it. }
program List;

type
  PItem = ^TItem;
  TItem = record
    Name: string[15];
    Next: PItem
  end;

var
  First: PItem;

procedure Clear;
begin
  while First <> nil do
  begin
    Dispose(First);
    First := First^.Next
  end
end;

begin
  New(First);
  First^.Name := 'Margaret';
  First^.Next := nil;
  WriteLn(First^.Name);
  Clear
end.
